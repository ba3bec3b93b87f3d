"""bench-report's page: one HTML file with its data, style and script, which asks for nothing."""
