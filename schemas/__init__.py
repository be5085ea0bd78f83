"""What valid input is: the site file, the data, and the error that lists their faults."""
