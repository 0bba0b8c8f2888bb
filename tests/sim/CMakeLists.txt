# The engines are asked as a user would ask them.
target_link_libraries(tests_sim INTERFACE tests_studies_helpers)
