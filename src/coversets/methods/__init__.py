"""The methods of the 2009 and 2010 papers."""
