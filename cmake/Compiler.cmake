# Makes the library toyc_FOLDER from every source in FOLDER. The other arguments are what it depends on.
function(toyc_add_phase folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$|/driver/lsp/[^/]*$")
  add_library(toyc_${folder} STATIC ${sources})
  target_link_libraries(toyc_${folder} PUBLIC ${ARGN})
endfunction()

toyc_add_phase(frontend llvm_support)
toyc_add_phase(ir toyc_frontend)
toyc_add_phase(sema toyc_ir)
# Formats are checked by the parser that programs use.
target_sources(toyc_sema PRIVATE runtime/text/conversion.cpp)
# It computes with LLVM's ranges of integers.
toyc_add_phase(gpu_lower toyc_ir llvm_backends)
toyc_add_phase(codegen toyc_gpu_lower llvm_backends)
toyc_add_phase(driver toyc_sema toyc_codegen)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
bison_target(parser frontend/syntax/parser.y ${generated}/parser.cpp DEFINES_FILE ${generated}/parser.h
             COMPILE_FLAGS "-Wall -Werror")
flex_target(scanner frontend/syntax/scanner.l ${generated}/scanner.cpp)
target_sources(toyc_frontend PRIVATE ${BISON_parser_OUTPUTS} ${FLEX_scanner_OUTPUTS})
target_include_directories(toyc_frontend SYSTEM PRIVATE ${generated})
# Every compilation parses the core library, so even a debugging build optimises the generated code.
set_source_files_properties(${generated}/parser.cpp ${generated}/scanner.cpp PROPERTIES
                            COMPILE_OPTIONS "-O2;-Wno-unused-but-set-variable")

set_source_files_properties(driver/installation.cpp PROPERTIES COMPILE_DEFINITIONS
  "TOYC_VERSION=\"${PROJECT_VERSION}\";TOYC_HAVE_CUDA=${TOYC_HAVE_CUDA};TOYC_OWN_CXX=\"${own_cxx}\"")
set_source_files_properties(driver/cuda_toolkit.cpp PROPERTIES COMPILE_DEFINITIONS "TOYC_CUDA_ROOT=\"${cuda_root}\"")
set_source_files_properties(driver/link.cpp PROPERTIES COMPILE_DEFINITIONS "TOYC_RUNTIME_FLAG=\"${TOYC_RUNTIME_FLAG}\"")

# It replaces `operator new`, which a sanitized executable must be able to leave out.
set_source_files_properties(driver/allocation_cache.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The language server's sources are joined only with each other, since a test links instrumented ones in their place.
file(GLOB server_sources CONFIGURE_DEPENDS driver/lsp/*.cpp)
add_library(toyc_lsp OBJECT ${server_sources})
target_link_libraries(toyc_lsp PRIVATE toyc_sema toyc_codegen)

foreach(folder IN ITEMS frontend ir sema gpu_lower codegen driver lsp)
  toyc_join_sources(toyc_${folder})
endforeach()
target_sources(toyc_driver PRIVATE $<TARGET_OBJECTS:toyc_lsp>)

add_executable(toyc driver/main.cpp)
set_target_properties(toyc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(toyc PRIVATE toyc_driver)
target_link_options(toyc PRIVATE LINKER:--gc-sections LINKER:--as-needed)
add_dependencies(toyc toy_runtime toy_devices toy_kernel_support)
