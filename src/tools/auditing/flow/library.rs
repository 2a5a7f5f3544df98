//! What the functions of libc and Win32 do with data. Arguments are counted from 0.

use self::Data::*;
use self::Effect::*;
use super::place::Slot;

/// Something that a call is given or gives back.
#[derive(Clone, Copy)]
pub enum Data {
    Number(Slot),
    Text(Slot),
    /// A buffer, and the arguments whose product is its size.
    Bytes(Slot, &'static [Slot]),
    /// The text behind a `char **`.
    Indirect(Slot),
    /// Each text from this argument on, up to a null pointer.
    Texts(Slot),
    /// The texts in the first 64 bytes of an array of pointers.
    Array(Slot),
    /// The buffers of an array of `iovec` or `WSABUF`.
    Vectors(Slot),
    /// Those of a `msghdr`.
    Message(Slot),
    /// A format, and what it prints.
    Printed(Slot),
    /// Only what it may print by `%s`.
    PrintedTexts(Slot),
    /// A format, and what it prints from a `va_list`.
    Listed(Slot),
    /// Only the texts in that list.
    ListedTexts,
    /// What a format of `scanf` fills.
    Scanned(Slot),
    Returned,
    ReturnedText,
    /// A returned pointer to `argv`.
    ReturnedArgv,
    /// The same as an argument.
    Argv(Slot),
    /// Where `strtok` has got to.
    Remembered,
}

#[derive(Clone, Copy)]
pub enum Effect {
    /// It comes from outside the program, which makes the function a source.
    Input(Data),
    /// Input is dangerous there, which makes the function a sink.
    Danger(Data),
    /// From the first to the second.
    Derives(Data, Data),
    /// The same, with each byte keeping its offset.
    Copies(Data, Data),
    Overwrites(Data),
    /// It returns that argument.
    Returns(Slot),
    /// It puts the first argument where the second points.
    Stores(Slot, Slot),
}

const SIZED: Data = Bytes(0, &[2]);

/// A name that ends in `A` or `W` is listed without. A danger is looked for only at an argument and
/// just behind it, so what lies farther off is first derived to that argument.
#[rustfmt::skip]
pub const MODELS: &[(&str, &[Effect])] = &[
    ("read pread recv recvfrom SSL_read BIO_read gzread", &[Input(Bytes(1, &[2])), Input(Returned)]),
    ("readv WSARecv WSARecvFrom", &[Input(Vectors(1)), Input(Returned)]),
    ("recvmsg", &[Input(Message(1)), Input(Returned)]),
    ("fread", &[Input(Bytes(0, &[1, 2])), Input(Returned)]),
    ("fgets fgetws gets_s", &[Input(Bytes(0, &[1])), Returns(0)]),
    ("gets", &[Input(Bytes(0, &[])), Returns(0)]),
    ("getline getdelim", &[Input(Indirect(0)), Input(Returned)]),
    ("getc fgetc getchar IO_getc uflow", &[Input(Returned)]),
    ("scanf", &[Input(Scanned(0))]),
    ("fscanf", &[Input(Scanned(1))]),
    ("getenv secure_getenv wgetenv readline GetCommandLine", &[Input(ReturnedText)]),
    ("p___argv p___wargv", &[Input(ReturnedArgv)]),
    ("getmainargs wgetmainargs", &[Input(Argv(1))]),
    ("ReadFile InternetReadFile WinHttpReadData", &[Input(Bytes(1, &[2])), Input(Bytes(3, &[]))]),
    ("GetEnvironmentVariable", &[Input(Bytes(1, &[2])), Input(Returned)]),
    ("RegQueryValueEx", &[Input(Bytes(4, &[]))]),

    ("memcpy memmove wmemcpy RtlCopyMemory RtlMoveMemory aeabi_memcpy", &[Danger(Number(2)), Copies(Bytes(1, &[2]), SIZED), Overwrites(SIZED), Returns(0)]),
    ("mempcpy", &[Danger(Number(2)), Copies(Bytes(1, &[2]), SIZED), Returns(0)]),
    ("bcopy", &[Danger(Number(2)), Copies(SIZED, Bytes(1, &[2]))]),
    ("memcpy_s memmove_s", &[Copies(Bytes(2, &[3]), Bytes(0, &[3]))]),
    ("strncpy_s strcpy_s strcat_s", &[Derives(Text(2), Text(0))]),
    ("strcpy stpcpy wcscpy lstrcpy", &[Danger(Text(1)), Derives(Text(1), Text(0)), Overwrites(Text(0)), Returns(0)]),
    ("strcat wcscat lstrcat", &[Danger(Text(1)), Derives(Text(1), Text(0)), Returns(0)]),
    ("strncpy stpncpy wcsncpy lstrcpyn", &[Danger(Number(2)), Derives(Text(1), Text(0)), Overwrites(SIZED), Returns(0)]),
    ("strncat wcsncat", &[Danger(Number(2)), Derives(Text(1), Text(0)), Returns(0)]),
    ("strlcpy strlcat", &[Derives(Text(1), Text(0)), Derives(Text(1), Returned)]),
    ("memset", &[Overwrites(SIZED), Returns(0)]),
    ("bzero explicit_bzero", &[Overwrites(Bytes(0, &[1]))]),
    ("realloc reallocarray", &[Returns(0)]),
    ("bsearch lfind tfind", &[Returns(1)]),
    // The root stands for every node, which starts with a pointer to its key.
    ("tsearch", &[Stores(0, 1), Returns(1)]),

    ("printf vprintf wprintf warn warnx", &[Danger(Text(0))]),
    ("fprintf vfprintf dprintf vdprintf fwprintf syslog vsyslog err errx", &[Danger(Text(1))]),
    ("error", &[Danger(Text(2))]),
    ("sprintf wsprintf", &[Danger(Text(1)), Danger(PrintedTexts(1)), Derives(Printed(1), Text(0)), Derives(Printed(1), Returned), Overwrites(Text(0))]),
    ("snprintf swprintf sprintf_s", &[Danger(Text(2)), Derives(Printed(2), Text(0)), Derives(Printed(2), Returned), Overwrites(Text(0))]),
    ("asprintf", &[Danger(Text(1)), Derives(Printed(1), Indirect(0))]),
    ("vsprintf wvsprintf", &[Danger(Text(1)), Derives(ListedTexts, Number(2)), Danger(Number(2)), Derives(Listed(1), Text(0)), Overwrites(Text(0))]),
    ("vsnprintf", &[Danger(Text(2)), Derives(Listed(2), Text(0)), Derives(Listed(2), Returned), Overwrites(Text(0))]),
    ("vasprintf", &[Danger(Text(1)), Derives(Listed(1), Indirect(0))]),

    ("system wsystem popen wpopen WinExec", &[Danger(Text(0))]),
    ("execl execlp execle", &[Danger(Texts(0))]),
    ("execv execvp execve execvpe", &[Danger(Text(0)), Derives(Array(1), Number(1)), Danger(Number(1))]),
    ("CreateProcess", &[Danger(Text(0)), Danger(Text(1))]),
    ("ShellExecute", &[Danger(Text(2)), Danger(Text(3))]),

    ("strlen strnlen wcslen lstrlen strspn strcspn atoi atol atoll atof wtoi inet_addr", &[Derives(Text(0), Returned)]),
    ("strtol strtoul strtoll strtoull strtoimax strtoumax strtod strtof wcstol wcstoul", &[Derives(Text(0), Returned), Derives(Text(0), Indirect(1))]),
    ("ntohl ntohs htonl htons abs labs toupper tolower", &[Derives(Number(0), Returned)]),
    ("regexec", &[Derives(Text(1), Bytes(3, &[]))]),
    ("sscanf swscanf", &[Derives(Text(0), Scanned(1))]),
    ("strdup strndup wcsdup basename xpg_basename dirname gettext", &[Derives(Text(0), ReturnedText)]),
    ("strchr strrchr strchrnul strstr strcasestr strpbrk memchr memrchr rawmemchr memmem index rindex wcschr wcsstr", &[Derives(Text(0), ReturnedText), Derives(Text(0), Returned)]),
    ("dgettext dcgettext", &[Derives(Text(1), ReturnedText)]),
    ("strtok", &[Derives(Text(0), ReturnedText), Derives(Text(0), Remembered), Derives(Remembered, ReturnedText)]),
    ("strtok_r strtok_s", &[Derives(Text(0), ReturnedText), Derives(Text(0), Indirect(2)), Derives(Indirect(2), ReturnedText)]),
    ("strsep", &[Derives(Indirect(0), ReturnedText)]),
    ("realpath", &[Derives(Text(0), Text(1)), Derives(Text(0), ReturnedText)]),
    ("mbstowcs wcstombs", &[Derives(Text(1), Text(0))]),
    ("MultiByteToWideChar WideCharToMultiByte", &[Derives(Text(2), Text(4))]),

    // Nothing that these are given comes back.
    ("strcmp strncmp strcasecmp strncasecmp stricmp strcoll memcmp bcmp wcscmp lstrcmp lstrcmpi", &[]),
    ("puts fputs putc fputc putchar overflow fwrite write writev send sendto perror WriteFile", &[]),
    ("malloc calloc free open fopen close fclose pclose fflush fseek lseek access unlink stat lstat", &[]),
    ("exit abort assert_fail stack_chk_fail errno_location getopt getopt_long", &[]),
    ("ctype_b_loc ctype_toupper_loc ctype_tolower_loc isspace isdigit isalpha isalnum", &[]),
];

/// The `_chk` variants that have more arguments in the middle: before which one, and how many.
#[rustfmt::skip]
pub const FORTIFIED: &[(&str, Slot, Slot)] = &[
    ("printf vprintf wprintf", 0, 1),
    ("fprintf vfprintf dprintf vdprintf fwprintf syslog vsyslog asprintf vasprintf", 1, 1),
    ("fgets fgetws fread", 1, 1),
    ("sprintf vsprintf", 1, 2),
    ("snprintf vsnprintf swprintf", 2, 2),
];

/// Programs often have a function of their own by such a name, so only an import is modelled.
pub const COMMON_WORDS: [&str; 8] =
    ["access", "err", "error", "index", "open", "overflow", "send", "warn"];
