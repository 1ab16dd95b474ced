cmake_minimum_required(VERSION 3.20)
project(Oven LANGUAGES C CXX)

find_package(Leadline 0.1 REQUIRED)
add_executable(oven oven.cc)
target_link_libraries(oven PRIVATE Leadline::leadline)
