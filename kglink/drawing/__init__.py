"""Results, explanations and graphs as SVG and HTML."""
