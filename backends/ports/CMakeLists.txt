opcert_add_subdirectories()
