"""kglink inside other libraries."""
