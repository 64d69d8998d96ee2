"""What is measured. Statistics here do no I/O; `views` keeps what topics said in SQLite."""
