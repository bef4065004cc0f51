"""What benchmarks/speed.py times, and how."""
