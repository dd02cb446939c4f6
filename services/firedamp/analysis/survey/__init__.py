"""The stages of "Introducing and Comparing Recent Clustering Methods for Massive Data Management
in the Internet of Things", which is called the survey throughout."""
