# The runtime needs the C++ library of the compiler that builds it, so programs must be linked with that one too.
set(own_cxx "")
if(TOYC_PORTABLE)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a OUTPUT_VARIABLE archive
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  # Old linkers warn of each object that has these notes.
  set(strip_for_old_linkers ${CMAKE_OBJCOPY} --strip-debug --remove-section=.note.gnu.property)
  execute_process(COMMAND ${strip_for_old_linkers} ${archive} ${PROJECT_BINARY_DIR}/${TOYC_LIBRARY_DIR}/libstdc++.a
                  COMMAND_ERROR_IS_FATAL ANY)
  add_link_options(-static-libstdc++ -static-libgcc)
elseif(NOT CMAKE_CXX_COMPILER MATCHES "^(/usr)?/bin/")
  set(own_cxx ${CMAKE_CXX_COMPILER})
endif()
