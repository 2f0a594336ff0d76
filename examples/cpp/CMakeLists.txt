cmake_minimum_required(VERSION 3.16)
project(shaderd-examples LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
add_compile_options(-Wall -Wextra)

find_package(shaderd 0.1 REQUIRED)

add_executable(lookup lookup.cpp)
target_link_libraries(lookup PRIVATE shaderd::shaderd)

add_executable(own-translator own_translator.cpp)
target_link_libraries(own-translator PRIVATE shaderd::static)

find_package(Vulkan)
if(Vulkan_FOUND)
  add_library(renderer STATIC guests/device.cpp guests/dispatch.cpp)
  target_link_libraries(renderer PUBLIC shaderd::shaderd Vulkan::Vulkan)
  foreach(guest direct3d maxwell rdna2)
    add_executable(${guest} guests/${guest}.cpp)
    target_link_libraries(${guest} PRIVATE renderer)
  endforeach()
else()
  message(STATUS "Without Vulkan's headers and loader, the examples in guests/ are left out")
endif()
