# What compiled programs link. It is optimised in every build type.
set(runtime_dir ${PROJECT_BINARY_DIR}/${TOYC_LIBRARY_DIR})

file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS runtime/*.cpp)
list(FILTER runtime_sources EXCLUDE REGEX "/runtime/tools/")
if(NOT TOYC_HAVE_CUDA)
  list(FILTER runtime_sources EXCLUDE REGEX "/runtime/cuda/")
endif()
if(TOYC_PORTABLE)
  # RE2's binary interface differs between systems, so its caller is compiled where it is used.
  list(FILTER runtime_sources EXCLUDE REGEX "/library/regex.cpp$")
  foreach(file IN ITEMS library/regex.cpp library/regex.h abi.h services.h text/strings.h text/unicode.h)
    configure_file(runtime/${file} ${runtime_dir}/source/runtime/${file} COPYONLY)
  endforeach()
endif()
add_library(toy_runtime STATIC ${runtime_sources})
set_target_properties(toy_runtime PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${runtime_dir} POSITION_INDEPENDENT_CODE ON)
if(TOYC_PORTABLE)
  add_custom_command(TARGET toy_runtime POST_BUILD COMMAND ${strip_for_old_linkers} $<TARGET_FILE:toy_runtime> VERBATIM)
endif()
target_compile_options(toy_runtime PRIVATE -O2 -ffunction-sections -fdata-sections -ffp-contract=off)
# A static library that toyc makes keeps its runtime to itself, and objcopy cannot hide a unique symbol.
target_compile_options(toy_runtime PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
target_include_directories(toy_runtime SYSTEM PRIVATE ${TOYC_RE2_INCLUDE_DIR} ${TOYC_PNG_INCLUDE_DIR})
target_compile_definitions(toy_runtime PUBLIC TOY_HAVE_CUDA=${TOYC_HAVE_CUDA})
target_link_libraries(toy_runtime PUBLIC gomp Threads::Threads ${CMAKE_DL_LIBS})
if(TOYC_RUNTIME_SANITIZER)
  set(TOYC_RUNTIME_FLAG -fsanitize=${TOYC_RUNTIME_SANITIZER})
  target_compile_options(toy_runtime PUBLIC ${TOYC_RUNTIME_FLAG} -fno-sanitize-recover=all -g)
  target_link_options(toy_runtime PUBLIC ${TOYC_RUNTIME_FLAG})
endif()
if(TOYC_HAVE_CUDA)
  target_include_directories(toy_runtime SYSTEM PUBLIC ${TOYC_CUDA_INCLUDE_DIR})
endif()

# Behind `toyc devices`: it asks the very code that programs use.
add_executable(toy_devices runtime/tools/devices.cpp)
set_target_properties(toy_devices PROPERTIES OUTPUT_NAME devices RUNTIME_OUTPUT_DIRECTORY ${runtime_dir})
target_link_libraries(toy_devices PRIVATE toy_runtime)
target_link_options(toy_devices PRIVATE LINKER:--gc-sections)

# The part of the runtime that kernels call, as bitcode that toyc links into their module.
set(compile_for_gpu ${TOYC_CLANG} --target=nvptx64-nvidia-cuda -march=sm_70 -std=c++20 -O2 -Wall -Wextra
    -ffreestanding -fno-exceptions -fno-rtti -ffp-contract=off -nogpulib -I ${PROJECT_SOURCE_DIR})
file(GLOB kernel_support_sources CONFIGURE_DEPENDS runtime/kernel_support/*.cpp)
set(kernel_support_parts "")
foreach(source IN LISTS kernel_support_sources)
  cmake_path(GET source STEM name)
  set(part ${PROJECT_BINARY_DIR}/CMakeFiles/kernel_support_${name}.bc)
  add_custom_command(
    OUTPUT ${part}
    COMMAND ${compile_for_gpu} -MD -MF ${part}.d -emit-llvm -c ${source} -o ${part}
    DEPENDS ${source}
    DEPFILE ${part}.d
    VERBATIM)
  list(APPEND kernel_support_parts ${part})
endforeach()
add_custom_command(
  OUTPUT ${runtime_dir}/kernel_support.bc
  COMMAND ${TOYC_LLVM_LINK} ${kernel_support_parts} -o ${runtime_dir}/kernel_support.bc
  DEPENDS ${kernel_support_parts}
  VERBATIM)
add_custom_target(toy_kernel_support DEPENDS ${runtime_dir}/kernel_support.bc)
