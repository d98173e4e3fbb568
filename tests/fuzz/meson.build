# The library is instrumented by the flags that tools/fuzz.sh gives the whole build.
foreach reader : ['ptx', 'cubin', 'fatbin', 'host', 'windows', 'cache', 'types', 'text']
  executable(
    'fuzz_' + reader, 'fuzz.cpp',
    cpp_args: '-DCULOAD_READER=fuzz_' + reader,
    link_args: '-fsanitize=fuzzer',
    dependencies: cuload_internals,
  )
endforeach
