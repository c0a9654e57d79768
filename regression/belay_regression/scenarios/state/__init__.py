"""One home, handed from the baseline to the candidate and back."""
