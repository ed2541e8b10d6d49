function(add_c_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE maniera_kernels)
  target_compile_definitions(${name} PRIVATE MANIERA_VERSION="${PROJECT_VERSION}")
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
  compile_for_libraries(${name})
endfunction()

set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cxx_runtime INCLUDE REGEX "c\\+\\+|^m$")
list(REMOVE_DUPLICATES cxx_runtime)
if(APPLE)
  set(iconv iconv)
endif()
set(is_elf OFF)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
  set(is_elf ON)
endif()

# maniera::NAME and maniera::NAME_static, as libFILE. The further arguments are the other libraries, by their short names.
function(add_c_library name file own_objects)
  set(needs ${ARGN} ${cxx_runtime} ${iconv} pthread)
  set(objects $<TARGET_OBJECTS:${own_objects}> $<TARGET_OBJECTS:maniera_c_play> $<TARGET_OBJECTS:maniera_kernels>)
  set(parts maniera_c_play ${own_objects} maniera_kernels)

  add_library(maniera_${name} SHARED ${objects})
  target_link_libraries(maniera_${name} PRIVATE ${needs})
  set_target_properties(maniera_${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
  if(is_elf)
    target_link_options(maniera_${name} PRIVATE $<$<CONFIG:Release>:-s>
                        LINKER:--gc-sections,--no-undefined,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
    # One object whose only global symbols are ours, so that it cannot clash with a host's C++.
    add_custom_command(OUTPUT ${file}.o
      COMMAND ${CMAKE_LINKER} -r --gc-sections --gc-keep-exported --force-group-allocation
              -T ${CMAKE_CURRENT_SOURCE_DIR}/sections.ld ${objects} -o ${file}.o
      COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=maniera_* ${file}.o
      COMMAND ${CMAKE_OBJCOPY} --strip-unneeded ${file}.o
      DEPENDS ${parts} ${objects} sections.ld COMMAND_EXPAND_LISTS VERBATIM)
    set(objects ${CMAKE_CURRENT_BINARY_DIR}/${file}.o)
  endif()
  add_library(maniera_${name}_static STATIC ${objects})
  target_link_libraries(maniera_${name}_static INTERFACE ${needs})

  foreach(kind IN ITEMS ${name} ${name}_static)
    add_library(maniera::${kind} ALIAS maniera_${kind})
    target_include_directories(maniera_${kind} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
    set_target_properties(maniera_${kind} PROPERTIES OUTPUT_NAME ${file} EXPORT_NAME ${kind} LINKER_LANGUAGE CXX)
  endforeach()

  if(MANIERA_INSTALL)
    list(TRANSFORM needs PREPEND -l OUTPUT_VARIABLE flags)
    list(JOIN flags " " flags)
    configure_file(maniera.pc.in ${file}.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${file}.pc DESTINATION lib/pkgconfig)
    # Optional, since the quickstart builds only the program.
    install(TARGETS maniera_${name} maniera_${name}_static EXPORT ${name}-targets OPTIONAL
            LIBRARY DESTINATION lib OPTIONAL ARCHIVE DESTINATION lib OPTIONAL INCLUDES DESTINATION include)
    install(EXPORT ${name}-targets NAMESPACE maniera:: DESTINATION lib/cmake/maniera)
  endif()
endfunction()

add_c_objects(maniera_c_play boundary.cpp play.cpp)
add_c_objects(maniera_c_safetensors safetensors_only.cpp)
if(NOT MSVC)
  # Their time goes to the kernels. In libmaniera, what the jobs have too is taken from those, which come first.
  target_compile_options(maniera_c_play PRIVATE -Os)
  target_compile_options(maniera_c_safetensors PRIVATE -Os)
endif()
add_c_library(c_inference maniera_inference maniera_c_safetensors)

if(TARGET maniera_download)
  add_c_objects(maniera_c_jobs memory.cpp files.cpp style.cpp)
  target_link_libraries(maniera_c_jobs PRIVATE maniera::download)
  target_compile_options(maniera_c_jobs PRIVATE ${MANIERA_HOST_OPTIMISATION})
  load_libraries_late(maniera_c_jobs)
  if(loads_late)
    add_c_library(c maniera maniera_c_jobs z bz2 zstd utf8proc ${CMAKE_DL_LIBS})
  else()
    add_c_library(c maniera maniera_c_jobs z bz2 zstd utf8proc zip curl crypto)
  endif()
  target_link_directories(maniera_c PRIVATE ${MANIERA_IO_LIBRARY_DIRS})
endif()

if(MANIERA_INSTALL)
  install(FILES maniera.h DESTINATION include)
endif()
