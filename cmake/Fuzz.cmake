# Instruments every target declared from here on.
if(TOYC_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# Every build of the tests compiles these, so that the warnings and the linters cover them.
add_library(fuzz_sources OBJECT tests/fuzz/fuzz_compiler.cpp tests/fuzz/mutator.cpp)
target_compile_definitions(fuzz_sources PRIVATE TOYC_MODULES_DIR="${PROJECT_SOURCE_DIR}/runtime/modules")
target_link_libraries(fuzz_sources PUBLIC toyc_sema toyc_gpu_lower)

if(TOYC_FUZZ)
  add_executable(fuzz_compiler)
  target_link_libraries(fuzz_compiler PRIVATE fuzz_sources)
  target_link_options(fuzz_compiler PRIVATE -fsanitize=fuzzer)
endif()
