#error for another machine
