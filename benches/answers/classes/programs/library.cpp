// Held out: TCLAP, a library that parses command lines (Debian's libtclap-dev). Never tune on this.
// It is built with -finstrument-functions, so each function that runs prints where it was called.
#include <tclap/CmdLine.h>
#include <tclap/DocBookOutput.h>
#include <tclap/ZshCompletionOutput.h>

#include "observe.h"

extern "C" char etext;

extern "C" UNWATCHED void __cyg_profile_func_enter(void *, void *from) {
    if (PLACE(from) < PLACE(&etext)) emit("return", "", "", PLACE(from), PLACE(__builtin_return_address(0)));
}

extern "C" UNWATCHED void __cyg_profile_func_exit(void *, void *) {}

#define EACH(DO)                                                                                  \
    DO(std::exception) DO(TCLAP::Arg) DO(TCLAP::ArgException) DO(TCLAP::ArgParseException)        \
    DO(TCLAP::CmdLineParseException) DO(TCLAP::SpecificationException) DO(TCLAP::CmdLine)         \
    DO(TCLAP::CmdLineInterface) DO(TCLAP::CmdLineOutput) DO(TCLAP::StdOutput)                     \
    DO(TCLAP::DocBookOutput) DO(TCLAP::ZshCompletionOutput) DO(TCLAP::Visitor)                    \
    DO(TCLAP::HelpVisitor) DO(TCLAP::VersionVisitor) DO(TCLAP::IgnoreRestVisitor)                 \
    DO(TCLAP::SwitchArg) DO(TCLAP::MultiSwitchArg) DO(TCLAP::ValueArg<int>)                       \
    DO(TCLAP::MultiArg<int>) DO(TCLAP::UnlabeledValueArg<int>) DO(TCLAP::Constraint<int>)         \
    DO(TCLAP::ValuesConstraint<int>)
CLASSES(EACH)

void parse(std::vector<std::string> words, TCLAP::CmdLineOutput *output) {
    std::vector<int> levels{1, 2, 3};
    TCLAP::ValuesConstraint<int> constraint(levels);
    TCLAP::CmdLine line("Counts things.", ' ', "1");
    TCLAP::ValueArg<int> level("l", "level", "How hard", false, 1, &constraint, line);
    TCLAP::MultiArg<int> skipped("s", "skip", "What to leave out", false, "number", line);
    TCLAP::MultiSwitchArg verbose("v", "verbose", "Say more", line);
    TCLAP::SwitchArg fast("f", "fast", "Hurry"), slow("w", "slow", "Take care");
    TCLAP::UnlabeledValueArg<int> count("count", "How many", true, 0, "number", line);
    line.xorAdd(fast, slow);
    line.setExceptionHandling(false);
    line.setOutput(output);
    show_vtable("TCLAP::CmdLine", &line);
    show_vtable("TCLAP::ValueArg<int>", &level);
    show_vtable("TCLAP::MultiSwitchArg", &verbose);
    show_vtable("TCLAP::ValuesConstraint<int>", &constraint);
    try {
        line.parse(words);
        line.reset();
    } catch (std::exception &failure) {
        std::cout << failure.what();
    } catch (TCLAP::ExitException &) {
    }
}

int main() {
    std::cout.rdbuf(std::cerr.rdbuf());
    show_classes();
    TCLAP::StdOutput plain;
    TCLAP::DocBookOutput docbook;
    TCLAP::ZshCompletionOutput zsh;
    parse({"count", "-vv", "-f", "-l", "2", "-s", "4", "--", "9"}, &plain);
    parse({"count", "-l", "7"}, &plain);
    for (TCLAP::CmdLineOutput *output : std::vector<TCLAP::CmdLineOutput *>{&plain, &docbook, &zsh}) {
        parse({"count", "--help"}, output);
        parse({"count", "--version"}, output);
    }
}
