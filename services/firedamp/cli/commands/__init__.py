"""One module for each command. They import heavy code only when run, so that help is quick."""
