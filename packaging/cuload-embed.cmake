# cuload_embed(<target> <file> [NAMESPACE <name>] [ARCH <sm_NN>] [CUBIN] [STANDARD <17|20>]
#              [INCLUDE_DIRECTORIES <dir>...] [DEFINITIONS <macro>...] [INSTANTIATE <expression>...])
#
# Makes <file's stem>.cuload.hpp from a .cu file or an image, puts it on <target>'s include path, and makes it
# again when the file or any header that it includes changes. Needs CMake 3.20.
function(cuload_embed target file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "CUBIN" "NAMESPACE;ARCH;STANDARD" "INCLUDE_DIRECTORIES;DEFINITIONS;INSTANTIATE")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "cuload_embed: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()

  set(flags)
  if(arg_NAMESPACE)
    list(APPEND flags --namespace "${arg_NAMESPACE}")
  endif()
  if(arg_ARCH)
    list(APPEND flags --arch "${arg_ARCH}")
  endif()
  if(arg_STANDARD)
    list(APPEND flags --std "${arg_STANDARD}")
  endif()
  if(arg_CUBIN)
    list(APPEND flags --cubin)
  endif()
  foreach(folder IN LISTS arg_INCLUDE_DIRECTORIES)
    get_filename_component(folder "${folder}" ABSOLUTE)
    list(APPEND flags -I "${folder}")
  endforeach()
  foreach(definition IN LISTS arg_DEFINITIONS)
    list(APPEND flags -D "${definition}")
  endforeach()
  foreach(expression IN LISTS arg_INSTANTIATE)
    list(APPEND flags --instantiate "${expression}")
  endforeach()

  get_filename_component(source "${file}" ABSOLUTE)
  get_filename_component(stem "${file}" NAME_WLE)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/cuload/${target}")
  set(header "${folder}/${stem}.cuload.hpp")
  add_custom_command(
    OUTPUT "${header}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND cuload::tool embed "${source}" -o "${header}" --depfile "${header}.d" ${flags}
    DEPENDS "${source}" cuload::tool
    DEPFILE "${header}.d"
    COMMENT "Embedding ${file}"
    VERBATIM)
  target_sources(${target} PRIVATE "${header}")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
