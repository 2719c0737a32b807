enable_testing()
find_package(GTest REQUIRED)
find_package(Python3 3.11 REQUIRED)

# tests/unit/AREA becomes the executable test_AREA. AREA starts with the name of the folder that it tests.
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/unit/*.cpp)
foreach(source IN LISTS unit_sources)
  string(REGEX REPLACE "^tests/unit/([^/]+)/.*" "\\1" area ${source})
  if(NOT TARGET test_${area})
    add_executable(test_${area})
    set_target_properties(test_${area} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_compile_definitions(test_${area} PRIVATE TOYC_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                               TOYC_BUILD_DIR="${PROJECT_BINARY_DIR}")
    if(area MATCHES "^runtime")
      target_link_libraries(test_${area} PRIVATE toy_runtime)
    elseif(area MATCHES "^(gpu_lower|codegen)")
      target_link_libraries(test_${area} PRIVATE toyc_${CMAKE_MATCH_1} toyc_sema)
    elseif(area MATCHES "^(frontend|ir|sema|driver)")
      target_link_libraries(test_${area} PRIVATE toyc_${CMAKE_MATCH_1})
    else()
      message(FATAL_ERROR "tests/unit/${area} is not named after a source folder")
    endif()
    target_link_libraries(test_${area} PRIVATE GTest::gmock GTest::gtest_main)
    add_test(NAME unit.${area} COMMAND test_${area})
    list(APPEND unit_tests test_${area})
  endif()
  target_sources(test_${area} PRIVATE ${PROJECT_SOURCE_DIR}/${source})
endforeach()
foreach(target IN LISTS unit_tests)
  toyc_join_sources(${target})
endforeach()

# With their kernels as PTX too, the runtime's tests use a real GPU where there is one.
if(TOYC_HAVE_CUDA)
  set(source ${PROJECT_SOURCE_DIR}/tests/unit/runtime/test_kernels.cpp)
  set(ptx ${PROJECT_BINARY_DIR}/tests/runtime_kernels.ptx)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_custom_command(
    OUTPUT ${ptx}
    COMMAND ${compile_for_gpu} --cuda-feature=+ptx78 -Xclang -mlink-builtin-bitcode
            -Xclang ${runtime_dir}/kernel_support.bc -MD -MF ${ptx}.d -S ${source} -o ${ptx}
    DEPENDS ${source} toy_kernel_support ${runtime_dir}/kernel_support.bc
    DEPFILE ${ptx}.d
    VERBATIM)
  target_sources(test_runtime PRIVATE ${ptx})
endif()

# With an architecture named, ptxas assembles the PTX of every program.
add_test(NAME programs WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND_EXPAND_LISTS
         COMMAND toyc test $<${TOYC_HAVE_CUDA}:--gpu-arch=sm_90> --again-with=TOY_CHECK_HEAP=1 tests/programs examples)
set_tests_properties(programs PROPERTIES RUN_SERIAL ON)

file(GLOB script_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/*/test_*.py)
foreach(script IN LISTS script_tests)
  string(REGEX REPLACE "^tests/(.*)/test_(.*)\\.py$" "\\1.\\2" name ${script})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest discover -s ${CMAKE_MATCH_1} -p test_${CMAKE_MATCH_2}.py
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT TOYC=$<TARGET_FILE:toyc>)
endforeach()
# These keep only one core busy, so they start early and not when the other has nothing left to do.
set_tests_properties(tools.python tools.long_procs tools.package PROPERTIES COST 100)

# The editor's tests again, under AddressSanitizer. Only the server's own files are instrumented. LLVM, which
# prints the replies, is not: so freed memory is overwritten, and its arenas and signal stack are left alone.
add_executable(toyc_sanitized driver/main.cpp ${server_sources})
set_target_properties(toyc_sanitized PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
                      EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(toyc_sanitized PRIVATE -fsanitize=address -O0 -g1)
target_link_options(toyc_sanitized PRIVATE -fsanitize=address LINKER:--gc-sections)
target_link_libraries(toyc_sanitized PRIVATE toyc_driver)
add_test(NAME tools.editor.sanitized COMMAND Python3::Interpreter -B -m unittest discover -s tools -p test_editor.py
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests)
set_tests_properties(tools.editor.sanitized PROPERTIES ENVIRONMENT
  "TOYC=$<TARGET_FILE:toyc_sanitized>;ASAN_OPTIONS=max_free_fill_size=65536:allow_user_poisoning=0:use_sigaltstack=0")
