size 1000
x = i / 10
one = sin(x) * sin(x) + cos(x) * cos(x)
y = sqrt(x) + one
print y[40]
y = 2 * (y - 1)
print y[40]
print sum one
