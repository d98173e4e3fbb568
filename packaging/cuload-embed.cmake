# cuload_embed(<target> <file> [NAMESPACE <name>] [HEADER <name>] [ARCH <sm_NN>...] [CUBIN] [NO_TYPES] [STANDARD <17|20>]
#              [INCLUDE_DIRECTORIES <dir>...] [DEFINITIONS <macro>...] [INSTANTIATE <expression>...]
#              [OPTIONS <compiler option>...])
#
# Makes a header from a .cu file or an image, puts it on <target>'s include path, and makes it again when the file or
# any header that it includes changes. <file> may also be an object library with one source and CUDA_PTX_COMPILATION,
# by its name or as $<TARGET_OBJECTS:name>. Needs CMake 3.20.
#
# The header is <stem>.cuload.hpp. A second file of one stem is named after its NAMESPACE, or else after its folder
# too, as in audio_filter.cuload.hpp; so is its namespace then.

# A function keeps the policies that it was defined under. Without this one, Ninja would embed again in every build.
cmake_policy(PUSH)
cmake_policy(SET CMP0057 NEW)
if(POLICY CMP0116)
  cmake_policy(SET CMP0116 NEW)
endif()

function(cuload_embed target file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "CUBIN;TYPES;NO_TYPES" "NAMESPACE;HEADER;STANDARD" "ARCH;INCLUDE_DIRECTORIES;DEFINITIONS;INSTANTIATE;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "cuload_embed: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()

  set(objects)
  if(file MATCHES "^\\$<TARGET_OBJECTS:(.*)>$")
    set(objects "${CMAKE_MATCH_1}")
  elseif(TARGET "${file}")
    set(objects "${file}")
  endif()
  if(objects)
    get_target_property(named "${objects}" SOURCES)
    list(FILTER named EXCLUDE REGEX "\\.(h|hpp|cuh)$")
    list(LENGTH named count)
    if(NOT count EQUAL 1)
      message(FATAL_ERROR "cuload_embed: ${objects} has ${count} sources; give each an object library of its own")
    endif()
    set(source "$<TARGET_OBJECTS:${objects}>")
  else()
    set(named "${file}")
    get_filename_component(source "${file}" ABSOLUTE)
  endif()

  get_filename_component(stem "${named}" NAME_WLE)
  get_property(taken TARGET ${target} PROPERTY CULOAD_HEADERS)
  if(NOT arg_HEADER AND "${stem}.cuload.hpp" IN_LIST taken)
    if(NOT arg_NAMESPACE)
      get_filename_component(parent "${named}/.." ABSOLUTE)
      get_filename_component(parent "${parent}" NAME)
      string(MAKE_C_IDENTIFIER "${parent}_${stem}" arg_NAMESPACE)
    endif()
    string(REPLACE "::" "_" stem "${arg_NAMESPACE}")
  endif()
  if(NOT arg_HEADER)
    set(arg_HEADER "${stem}.cuload.hpp")
  endif()
  if(arg_HEADER IN_LIST taken)
    message(FATAL_ERROR "cuload_embed: ${target} has a ${arg_HEADER} already; name another with HEADER")
  endif()
  set_property(TARGET ${target} APPEND PROPERTY CULOAD_HEADERS "${arg_HEADER}")

  set(flags)
  if(arg_NAMESPACE)
    list(APPEND flags --namespace "${arg_NAMESPACE}")
  endif()
  foreach(arch IN LISTS arg_ARCH)
    list(APPEND flags --arch "${arch}")
  endforeach()
  if(arg_STANDARD)
    list(APPEND flags --std "${arg_STANDARD}")
  endif()
  if(arg_CUBIN)
    list(APPEND flags --cubin)
  endif()
  if(arg_NO_TYPES)
    list(APPEND flags --no-types)
  elseif(arg_TYPES)
    list(APPEND flags --types)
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
  foreach(option IN LISTS arg_OPTIONS)
    list(APPEND flags "--nvrtc=${option}")
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/cuload/${target}")
  set(header "${folder}/${arg_HEADER}")
  get_filename_component(parent "${header}" DIRECTORY)
  # The command runs in the binary folder, whose own name may have characters that a depfile cannot hold.
  file(RELATIVE_PATH output "${CMAKE_CURRENT_BINARY_DIR}" "${header}")
  add_custom_command(
    OUTPUT "${header}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${parent}"
    COMMAND cuload::tool embed "${source}" -o "${output}" --depfile "${header}.d" ${flags}
    DEPENDS "${source}" ${objects} cuload::tool
    DEPFILE "${header}.d"
    COMMENT "Embedding ${named}"
    VERBATIM)
  target_sources(${target} PRIVATE "${header}")
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()

cmake_policy(POP)
