# Generates C++ from every .proto file below tocsin/:
#   tocsin_messages  the messages;  #include "tocsin/v1/name.pb.h"
#   tocsin_services  the gRPC stubs of files named *_service.proto;  "tocsin/v1/name.grpc.pb.h"

file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} tocsin/*.proto)
list(TRANSFORM protos PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE proto_paths)
set(out ${CMAKE_CURRENT_BINARY_DIR})
file(MAKE_DIRECTORY ${out}/draft)

add_library(tocsin_messages STATIC)
add_library(tocsin_services STATIC)

foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" "" stem ${out}/${proto})
  set(run_protoc ${PROTOC} -I ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${proto})
  string(REPLACE ${out} ${out}/draft draft ${stem})
  cmake_path(GET stem PARENT_PATH folder)
  # Output that has not changed is not touched, so that what includes it is not compiled again.
  set(keep ${CMAKE_COMMAND} -E copy_if_different)
  add_custom_command(OUTPUT ${stem}.pb.cc ${stem}.pb.h DEPENDS ${proto_paths}
                     COMMAND ${run_protoc} --cpp_out=${out}/draft
                     COMMAND ${keep} ${draft}.pb.cc ${draft}.pb.h ${folder})
  target_sources(tocsin_messages PRIVATE ${stem}.pb.cc)
  if(proto MATCHES "_service\\.proto$")
    add_custom_command(OUTPUT ${stem}.grpc.pb.cc ${stem}.grpc.pb.h DEPENDS ${proto_paths}
                       COMMAND ${run_protoc} --grpc_out=${out}/draft
                               --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}
                       COMMAND ${keep} ${draft}.grpc.pb.cc ${draft}.grpc.pb.h ${folder})
    target_sources(tocsin_services PRIVATE ${stem}.grpc.pb.cc)
  endif()
endforeach()

target_include_directories(tocsin_messages SYSTEM PUBLIC ${out})
target_link_libraries(tocsin_messages PUBLIC PkgConfig::protobuf)
target_link_libraries(tocsin_services PUBLIC tocsin_messages PkgConfig::grpcpp)
set_target_properties(tocsin_services PROPERTIES UNITY_BUILD ${TOCSIN_UNITY})
