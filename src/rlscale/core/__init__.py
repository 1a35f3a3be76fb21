"""What every layer needs: compilation, argument checks and independent runs."""
