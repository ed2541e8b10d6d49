# How the program and the C libraries are put together.

# For code that goes into a shared library, which should take only what it calls and show none of it.
function(compile_for_libraries target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                        VISIBILITY_INLINES_HIDDEN ON)
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections
                           $<$<CXX_COMPILER_ID:GNU>:-fno-gnu-unique>)
  endif()
endfunction()

function(read_soname variable library)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${library} OUTPUT_VARIABLE headers ERROR_QUIET)
  if(headers MATCHES "SONAME +([^\n]+)")
    set(${variable} MANIERA_${variable}_FILE="${CMAKE_MATCH_1}" PARENT_SCOPE)
  endif()
endfunction()

# See late_libraries.hpp. It sets loads_late, unless a library's name cannot be read; they then stay linked.
function(load_libraries_late target)
  set(loads_late OFF PARENT_SCOPE)
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    read_soname(CURL "${CURL_LIBRARY_RELEASE}")
    read_soname(CRYPTO "${OPENSSL_CRYPTO_LIBRARY}")
    read_soname(ZIP "${pkgcfg_lib_MANIERA_IO_zip}")
    if("MPI" IN_LIST ARGN AND MPI_CXX_FOUND AND MPI_CXX_LIBRARIES MATCHES "[^;]*/libmpi(ch)?\\.so")
      read_soname(MPI ${CMAKE_MATCH_0})
    endif()
  endif()
  if(CURL AND CRYPTO AND ZIP)
    target_compile_definitions(${target} PRIVATE ${CURL} ${CRYPTO} ${ZIP} ${MPI})
    target_compile_options(${target} PRIVATE -include ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/late_libraries.hpp)
    target_link_libraries(${target} PUBLIC ${CMAKE_DL_LIBS})
    set(loads_late ON PARENT_SCOPE)
  endif()
endfunction()
