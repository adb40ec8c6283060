"""The plug-ins that come with the package. Each has an extra of its name."""
