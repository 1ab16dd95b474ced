cmake_minimum_required(VERSION 3.20)
project(Conformance LANGUAGES C CXX)

find_package(Leadline 0.1 REQUIRED)
add_executable(driver driver.cc)
target_link_libraries(driver PRIVATE Leadline::leadline)
add_subdirectory(../../../clients/cpp/example example)
