# cmake -S . -B build -DCMAKE_PREFIX_PATH=$HOME/avxplus && cmake --build build
cmake_minimum_required(VERSION 3.13)
project(examples C Fortran)

find_package(mpix_reduce 1.2 REQUIRED)

foreach(name average exact_sum)
  add_executable(${name}_c ${name}.c)
  target_link_libraries(${name}_c mpix_reduce::C)
endforeach()

foreach(name average average_f08 conjugate_gradient)
  add_executable(${name} ${name}.f90)
  target_link_libraries(${name} mpix_reduce::Fortran)
endforeach()
