cmake_minimum_required(VERSION 3.18...3.31)
project(exactvec LANGUAGES CXX)

option(EXACTVEC_WERROR "Treat compiler warnings as errors" OFF)
option(EXACTVEC_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Eigen3 3.4 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(OpenMP COMPONENTS CXX)

add_compile_options(-Wall -Wextra $<$<BOOL:${EXACTVEC_WERROR}>:-Werror>)
if(EXACTVEC_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(cpp)

file(GLOB sources CONFIGURE_DEPENDS cpp/*.cpp cpp/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "cpp/kernels/")
pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE Eigen3::Eigen)
target_compile_definitions(_core PRIVATE EIGEN_DONT_PARALLELIZE)
if(OpenMP_CXX_FOUND)
  target_link_libraries(_core PRIVATE OpenMP::OpenMP_CXX)
endif()

install(TARGETS _core DESTINATION exactvec)
