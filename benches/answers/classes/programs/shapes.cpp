// Held out: classes and structures in the shapes that programs give them. Never tune on this.
#include "observe.h"

static volatile int unknown = 1;

// A tree whose nodes call their children, and a visitor that is called back.
namespace ast {
struct Number;
struct Sum;
struct Visitor {
    virtual int number(Number &) = 0;
    virtual int sum(Sum &) = 0;
};
struct Node {
    virtual ~Node() {}
    virtual int value() const = 0;
    virtual int accept(Visitor &) = 0;
};
struct Number : Node {
    int n;
    Number(int n) : n(n) {}
    ~Number() { REACHED; }
    int value() const override { REACHED; return n; }
    int accept(Visitor &v) override { REACHED; return VIRTUAL(v.number(*this)); }
};
struct Sum : Node {
    Node *left, *right;
    Sum(Node *left, Node *right) : left(left), right(right) {}
    ~Sum() { REACHED; VIRTUAL(delete left); VIRTUAL(delete right); }
    int value() const override { REACHED; int a = VIRTUAL(left->value()); return a + VIRTUAL(right->value()); }
    int accept(Visitor &v) override { REACHED; return VIRTUAL(v.sum(*this)); }
};
struct Counter : Visitor {
    int number(Number &) override { REACHED; return 1; }
    int sum(Sum &s) override { REACHED; int a = VIRTUAL(s.left->accept(*this)); return a + VIRTUAL(s.right->accept(*this)); }
};
struct Depth : Visitor {
    int number(Number &) override { REACHED; return 0; }
    int sum(Sum &s) override { REACHED; return 1 + VIRTUAL(s.left->accept(*this)); }
};
APART Node *parse(int depth) {
    if (depth == 0) return new Number(unknown);
    return new Sum(parse(depth - 1), parse(0));
}
APART int run() {
    Node *tree = parse(unknown + 1);
    Counter counter;
    Depth depth;
    show_vtable("ast::Sum", tree);
    show_vtable("ast::Depth", &depth);
    int total = VIRTUAL(tree->value());
    total += VIRTUAL(tree->accept(counter));
    total += VIRTUAL(tree->accept(depth));
    VIRTUAL(delete tree);
    return total;
}
}

// A diamond, whose constructors make virtual calls through a helper.
namespace io {
struct Device {
    int errors = 0;
    virtual int status() { REACHED; return errors; }
    virtual int close() { REACHED; return 2; }
};
APART int check(Device *device) { return VIRTUAL(device->status()) + 1; }
struct Reader : virtual Device {
    int position = 0;
    APART Reader() { check(this); }
    int status() override { REACHED; return position + 3; }
    virtual int get() { REACHED; return position++; }
};
struct Writer : virtual Device {
    int written = 0;
    APART Writer() { check(this); }
    int close() override { REACHED; return written + 4; }
    virtual int put(int c) { REACHED; return written += c; }
};
struct Pipe : Reader, Writer {
    int held = 0;
    int status() override { REACHED; return held + 5; }
    int put(int c) override { REACHED; return held = c; }
};
APART int copy(Reader &from, Writer &to) {
    for (int i = 0; i < unknown + 1; i++) {
        int c = VIRTUAL(from.get());
        VIRTUAL(to.put(c));
    }
    return VIRTUAL(to.close());
}
APART int run() {
    Pipe pipe;
    Reader reader;
    Writer *writer = new Writer;
    show_vtable("io::Pipe", static_cast<Device *>(&pipe));
    show_vtable("io::Reader", static_cast<Device *>(&reader));
    show_vtable("io::Writer", static_cast<Device *>(writer));
    return copy(pipe, pipe) + copy(reader, *writer) + check(&pipe);
}
}

// A machine whose states return the next one, and an object that an out-parameter replaces.
struct State {
    virtual State *next(int input) = 0;
    virtual bool is_final() { REACHED; return false; }
};
struct Done : State {
    State *next(int) override { REACHED; return this; }
    bool is_final() override { REACHED; return true; }
} done;
struct Busy : State {
    State *next(int input) override { REACHED; return input > 2 ? (State *)&done : this; }
} busy;
struct Idle : State {
    State *next(int) override { REACHED; return &busy; }
} idle;
APART int run_machine() {
    int steps = 0;
    for (State *state = &idle; !VIRTUAL(state->is_final()); steps++) state = VIRTUAL(state->next(steps));
    return steps;
}
APART void replace(State **state) { if (unknown) *state = &done; }
APART int run_replaced() {
    Idle first;
    State *state = &first;
    replace(&state);
    return VIRTUAL(state->is_final()) + 1;
}

// Templates, a result too large for a register, and a method that calls the one it overrides.
struct Box { int corners[6]; };
template <class T> struct Source {
    virtual T take() { REACHED; return T(7); }
    virtual Box bounds() { REACHED; Box box; for (int &c : box.corners) c = unknown; return box; }
    virtual int twice() { REACHED; int a = VIRTUAL(take()); return a + VIRTUAL(bounds()).corners[1]; }
};
template <class T, int N> struct Scaled : Source<T> {
    T take() override { REACHED; return N; }
    int twice() override { REACHED; return N * Source<T>::twice(); }
};
template <class T> APART int drain(Source<T> *source) { return VIRTUAL(source->twice()); }
APART int run_templates() {
    Source<char> plain;
    Scaled<int, 3> three;
    Scaled<char, 5> five;
    show_vtable("Scaled<int, 3>", &three);
    return drain<int>(&three) + drain(unknown ? &five : &plain) + drain(&plain);
}

// Listeners in a list, of classes that have the interface as a second base; and a member object.
struct Listener {
    Listener *next = nullptr;
    virtual void notify(int) = 0;
};
struct Widget {
    int width = 0;
    virtual int draw() { REACHED; return width; }
    APART int refresh() { return VIRTUAL(draw()) * 2; }
    struct Timer : Listener {
        void notify(int) override { REACHED; }
    };
};
struct Label : Widget, Listener {
    int draw() override { REACHED; return 11; }
    void notify(int n) override { REACHED; width = n + VIRTUAL(draw()); }
};
struct Button final : Label {
    Timer timer;
    int draw() override { REACHED; Listener *volatile own = &timer; VIRTUAL(own->notify(1)); return 12; }
};
APART void broadcast(Listener *first) {
    for (Listener *each = first; each; each = each->next) VIRTUAL(each->notify(unknown));
}
APART int by_member_pointer(Widget *widget, int (Widget::*method)()) { return VIRTUAL((widget->*method)()); }
APART int run_widgets() {
    Label *label = new Label;
    Button *button = new Button;
    label->next = button;
    button->next = &button->timer;
    show_vtable("Button", static_cast<Listener *>(button));
    show_vtable("Button", static_cast<Widget *>(button));
    show_vtable("Widget::Timer", &button->timer);
    broadcast(label);
    return label->refresh() + button->refresh() + by_member_pointer(label, &Widget::draw);
}

#define EACH(DO)                                                                                   \
    DO(ast::Visitor) DO(ast::Node) DO(ast::Number) DO(ast::Sum) DO(ast::Counter) DO(ast::Depth)    \
    DO(io::Device) DO(io::Reader) DO(io::Writer) DO(io::Pipe) DO(State) DO(Done) DO(Busy) DO(Idle) \
    DO(Source<char>) DO(Source<int>) DO(Scaled<int, 3>) DO(Scaled<char, 5>) DO(Listener)           \
    DO(Widget) DO(Widget::Timer) DO(Label) DO(Button)
CLASSES(EACH)

// A ring buffer with a struct inside it.
TYPE(Limits, struct Limits { short low; short high; });
TYPE(Ring, struct Ring { unsigned head; unsigned tail; unsigned char data[8]; struct Limits limits; long long total; char is_open; });
const Field Ring_fields[] = {FIELD(Ring, head), FIELD(Ring, tail), FIELD(Ring, data), FIELD(Ring, limits), FIELD(Ring, total), FIELD(Ring, is_open)};
Ring ring, console;

APART int span(Limits *limits) { return limits->high - limits->low; }
APART void bump(unsigned *counter) { *counter += 3; }
APART int used(Ring *r) { return r->head - r->tail; }
APART int push(Ring *r) { r->data[r->head++ % 8] = unknown; return 0; }
APART int pop(Ring *r) { return used(r) ? r->data[r->tail++ % 8] : -1; }
APART int reset(Ring *r) { r->head = r->tail = 0; r->is_open = 1; return 0; }
APART int room(Ring *r) { return span(&r->limits) * 2; }
APART int skip(Ring *r) { bump(&r->tail); return 1; }
APART int add_up(Ring *r) { for (unsigned char *p = r->data; p < r->data + 8; p++) r->total += *p; return 2; }
APART int close_if_odd(Ring *r) { if (r->total & 1) r->is_open = 0; return 3; }
APART int console_tick(Ring *) { console.total++; return console.data[unknown] + console.limits.low; }

// A table of commands.
TYPE(Command, enum Level { GUEST = 1, ADMIN = 7 }; struct Command { char key[6]; unsigned char flags : 3; unsigned char arity : 4; enum Level level; const char *help; int (*run)(struct Ring *); struct Limits range; });
extern const Command commands[] = {
    {"push", 5, 1, GUEST, "adds a byte", push, {1, 200}},
    {"reset", 2, 9, ADMIN, "forgets everything", reset, {3, 4}},
};

APART void run_structures() {
    SHOW_TYPE(Limits);
    SHOW_TYPE(Ring);
    SHOW_TYPE(Command);
    SHOW_GLOBAL(Ring, console);
    PROBE(Ring, push, ring);
    PROBE(Ring, pop, ring);
    PROBE(Ring, reset, ring);
    PROBE(Ring, room, ring);
    PROBE(Ring, skip, ring);
    PROBE(Ring, add_up, ring);
    PROBE(Ring, close_if_odd, ring);
    PROBE(Ring, console_tick, console);
    SHOW_TABLE(Command, commands);
    for (int row = 0; row < unknown + 1; row++) {
        const Command &command = commands[row];
        SHOW_TEXT(row, "/key", command.key);
        SHOW_NUMBER(row, "/flags", command.flags);
        SHOW_NUMBER(row, "/arity", command.arity);
        SHOW_TEXT(row, "/level", command.level == ADMIN ? "ADMIN" : "GUEST");
        SHOW_TEXT(row, "/help/string", command.help);
        SHOW_POINTER(row, "/run/address", command.run);
        SHOW_NUMBER(row, "/range/high", command.range.high);
    }
}

int main() {
    show_classes();
    unknown = 1 + 0 * (ast::run() + io::run() + run_machine() + run_replaced() + run_templates() + run_widgets());
    run_structures();
    return 0;
}
