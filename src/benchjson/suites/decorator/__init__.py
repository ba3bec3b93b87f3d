"""What users write benchmarks with: axes, spaces, the decorator and State."""
