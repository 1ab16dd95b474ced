cmake_minimum_required(VERSION 3.20)
project(Leadline VERSION 0.1.0 LANGUAGES C CXX)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
find_package(gRPC CONFIG REQUIRED)
find_package(Protobuf REQUIRED)

# The coordinator's proto and those that it imports.
get_filename_component(protos ../../protos ABSOLUTE)
set(generated ${PROJECT_BINARY_DIR}/generated)
foreach(name IN ITEMS coordinator campaign geometry model physics space transfer)
  list(APPEND inputs ${protos}/leadline/v1/${name}.proto)
  list(APPEND stubs ${generated}/leadline/v1/${name}.pb.cc)
endforeach()
list(PREPEND stubs ${generated}/leadline/v1/coordinator.grpc.pb.cc)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${stubs}
  COMMAND protobuf::protoc --proto_path=${protos} --cpp_out=${generated} ${inputs}
  COMMAND protobuf::protoc --proto_path=${protos} --grpc_out=${generated}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> leadline/v1/coordinator.proto
  DEPENDS ${inputs}
  VERBATIM)

add_library(leadline STATIC ${stubs} src/client.cc src/connection.cc)
add_library(Leadline::leadline ALIAS leadline)
set_target_properties(leadline PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(leadline PUBLIC cxx_std_17)
target_include_directories(leadline PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${generated}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(leadline PUBLIC gRPC::grpc++ protobuf::libprotobuf)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Leadline)
write_basic_package_version_file(LeadlineConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS leadline EXPORT LeadlineTargets)
install(EXPORT LeadlineTargets NAMESPACE Leadline:: DESTINATION ${package})
install(FILES LeadlineConfig.cmake ${PROJECT_BINARY_DIR}/LeadlineConfigVersion.cmake DESTINATION ${package})
install(DIRECTORY include/ ${generated}/ TYPE INCLUDE FILES_MATCHING PATTERN "*.h")
