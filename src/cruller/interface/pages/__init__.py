"""Results as HTML, for notebooks and for pages of their own. They hold no script, and load nothing."""
