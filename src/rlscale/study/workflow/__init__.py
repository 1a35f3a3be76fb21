"""The jobs behind the Snakefile: planning, running notebooks, the summary and the report."""
