# Schedules are laid on the plans of real machines.
target_link_libraries(tests_schedule INTERFACE tests_planner_helpers)
