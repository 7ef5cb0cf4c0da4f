"""What is recorded when an operation is called: layouts, operations, storage and the tape."""
