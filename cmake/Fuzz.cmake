# Instruments every target declared from here on.
add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)

add_executable(fuzz_compiler tests/fuzz/fuzz_compiler.cpp tests/fuzz/mutator.cpp)
target_compile_definitions(fuzz_compiler PRIVATE TOYC_MODULES_DIR="${PROJECT_SOURCE_DIR}/runtime/modules")
target_link_libraries(fuzz_compiler PRIVATE toyc_sema toyc_gpu_lower)
target_link_options(fuzz_compiler PRIVATE -fsanitize=fuzzer)
