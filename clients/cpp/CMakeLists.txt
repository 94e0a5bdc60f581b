cmake_minimum_required(VERSION 3.16)
project(snowflake VERSION 1.3.0 LANGUAGES CXX)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
find_package(PostgreSQL REQUIRED)
find_package(Threads REQUIRED)
get_filename_component(core_parent ../../src ABSOLUTE)

add_library(snowflake_client
  src/client.cpp src/conninfo.cpp src/errors.cpp src/forks.cpp src/holder.cpp src/libpq.cpp
  src/printed_layout.cpp src/tenure.cpp)
add_library(snowflake::client ALIAS snowflake_client)
set_target_properties(snowflake_client PROPERTIES
  EXPORT_NAME client POSITION_INDEPENDENT_CODE ON SOVERSION 1.3)
target_compile_features(snowflake_client PUBLIC cxx_std_20)
target_include_directories(snowflake_client PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${core_parent}>"
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(snowflake_client PRIVATE PostgreSQL::PostgreSQL Threads::Threads)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/snowflake)
write_basic_package_version_file(snowflake-config-version.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS snowflake_client EXPORT snowflake-targets)
install(EXPORT snowflake-targets NAMESPACE snowflake:: DESTINATION ${package})
install(FILES snowflake-config.cmake ${PROJECT_BINARY_DIR}/snowflake-config-version.cmake
  DESTINATION ${package})
install(DIRECTORY include/snowflake TYPE INCLUDE)
install(FILES ${core_parent}/core/layout.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/snowflake/core)
