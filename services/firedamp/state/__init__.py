"""Each service's own files, and the migrations that keep them readable."""
