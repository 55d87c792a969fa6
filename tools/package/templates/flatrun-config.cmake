# Defines flatrun::flatrun, for C and C++. The C++ API needs C++20.
if(NOT TARGET flatrun::flatrun)
  get_filename_component(flatrun_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(flatrun::flatrun SHARED IMPORTED)
  set_target_properties(flatrun::flatrun PROPERTIES
    IMPORTED_LOCATION "${flatrun_prefix}/lib/libflatrun.so.1"
    IMPORTED_SONAME libflatrun.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${flatrun_prefix}/include"
    INTERFACE_COMPILE_FEATURES "$<$<BOOL:${CMAKE_CXX_COMPILER_LOADED}>:cxx_std_20>")
  unset(flatrun_prefix)
endif()
