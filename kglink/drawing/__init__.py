"""Pictures of explanations, as SVG."""
