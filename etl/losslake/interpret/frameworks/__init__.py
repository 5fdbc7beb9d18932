"""The habits of training frameworks, one to a module, whether they wrote a table or logged to a tracker."""
