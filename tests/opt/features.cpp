// Exceptions and virtual functions, without the library's templates, so that it compiles quickly.
#include <stdio.h>
#include <typeinfo>

struct Noisy {
    const char *name;
    ~Noisy() { printf("~%s ", name); }
};
struct Shape {
    virtual ~Shape() {}
    virtual int area() const = 0;
};
struct Named {
    virtual const char *name() const { return "named"; }
};
struct Square : virtual Shape, Named {
    int side;
    explicit Square(int side) : side(side) {
        if (side < 0) throw side;
    }
    int area() const override { return side * side; }
    const char *name() const override { return "square"; }
};
struct Fault {
    long codes[4];
};
struct Worse : Fault {};

static int started = puts("start");
thread_local Noisy last{"last"};
volatile int limit = 5;

static long sum(Fault fault) {
    fault.codes[0] += fault.codes[3];
    return fault.codes[0];
}

static int risky(int n) {
    Noisy guard{"risky"};
    if (n == 1) throw Worse{{{1, 2, 3, 4}}};
    if (n == 2) throw "text";
    return Square(n == 3 ? -7 : n).area();
}

static int relay(int n) {
    Noisy guard{"relay"};
    try {
        return risky(n) + 1;
    } catch (const char *text) {
        printf("%s ", text);
        throw;
    }
}

static int once() {
    static int value = risky(4);
    return value;
}

int main() {
    int total = 0;
    for (int n = 0; n < limit; n++) {
        try {
            total += relay(n);
        } catch (Fault &fault) {
            total += sum(fault);
            total += fault.codes[0];
        } catch (int side) {
            total += side;
        } catch (...) {
            total += 100;
        }
        printf("%d\n", total);
    }
    Shape *shape = new Square(limit);
    int (Shape::*measure)() const = &Shape::area;
    printf("%d %s %s\n", (shape->*measure)(), dynamic_cast<Named *>(shape)->name(), typeid(*shape).name());
    delete shape;
    printf("%d %s\n", once() + once(), last.name);
}
