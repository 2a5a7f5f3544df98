//! What GhidraMCP's plugin would say of a small made-up program.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

pub struct Reply {
    pub tool: &'static str,
    pub endpoint: &'static str,
    /// Text that the request must hold. The first reply that fits is given.
    pub when: &'static str,
    pub text: &'static str,
}

const fn reply(
    tool: &'static str,
    endpoint: &'static str,
    when: &'static str,
    text: &'static str,
) -> Reply {
    Reply { tool, endpoint, when, text }
}

/// The tools whose answer the bridge passes on as one text, and not as a block for each line.
pub fn is_one_text(tool: &str) -> bool {
    ["get_function_by", "decompile_", "rename_", "set_"].iter().any(|start| tool.starts_with(start))
}

#[rustfmt::skip]
pub const REPLIES: &[Reply] = &[
    reply("list_segments", "segments", "", ".text: 00401000 - 004011ff\n.data: 00402000 - 004020ff"),
    reply("list_functions", "list_functions", "", "main at 00401000\nhelper at 00401100\ntwin at 00401140\ntwin at 00401180"),
    reply("list_imports", "imports", "", "puts -> EXTERNAL:00000001"),
    reply("list_exports", "exports", "", "main -> 00401000"),
    reply("list_data_items", "data", "", "00402000: count = 2Ah"),
    reply("list_classes", "classes", "", "Request failed: connection refused"),
    reply("list_strings", "strings", "", "00402010: \"usage\"\n00402020: \"two\\nlines\""),
    reply("get_function_by_address", "get_function_by_address", "00401000", "Function: main at 00401000\nSignature: int main(void)\nEntry: 00401000\nBody: 00401000 - 0040100a"),
    reply("get_function_by_address", "get_function_by_address", "", "No function found at address 00401005"),
    reply("decompile_function_by_address", "decompile_function", "00401000", "\nint main(void)\n\n{\n  int result;\n  return helper();\n}"),
    reply("decompile_function_by_address", "decompile_function", "", "Decompilation failed"),
    reply("disassemble_function", "disassemble_function", "0040100", "00401000: PUSH RBP ; prologue\n00401005: CALL 0x00401100 \n0040100a: RET "),
    reply("disassemble_function", "disassemble_function", "", "No function found at or containing address 00402000"),
    reply("get_xrefs_to", "xrefs_to", "00401100", "From 00401005 in main [UNCONDITIONAL_CALL]"),
    reply("get_xrefs_from", "xrefs_from", "00401005", "To 00401100 to function helper [UNCONDITIONAL_CALL]"),
    reply("get_xrefs_from", "xrefs_from", "", ""),
    reply("rename_function_by_address", "rename_function_by_address", "taken", "Failed to rename function"),
    reply("rename_function_by_address", "rename_function_by_address", "", "Function renamed successfully"),
    reply("rename_variable", "renameVariable", "absent", "Variable not found"),
    reply("rename_variable", "renameVariable", "", "Variable renamed"),
    reply("rename_data", "renameData", "", "Rename data attempted"),
    reply("set_decompiler_comment", "set_decompiler_comment", "", "Comment set successfully"),
    reply("set_function_prototype", "set_function_prototype", "broken", "Failed to set function prototype: no"),
    reply("set_function_prototype", "set_function_prototype", "", "Function prototype set successfully"),
    reply("set_local_variable_type", "set_local_variable_type", "uint", "Setting variable type: x to uint\n\nFound type: /uint\n\nResult: Variable type set successfully"),
    reply("set_local_variable_type", "set_local_variable_type", "", "Setting variable type: x to y\n\nType not found directly: y\n\nResult: Variable type set successfully"),
];

/// Serves the replies on loopback until the tests end, and returns the URL.
pub fn stand_in() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().flatten().for_each(answer));
    url
}

fn answer(mut stream: TcpStream) {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> =
        (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
    let mut request = head[0].clone();
    reader.take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();

    let endpoint = request.split(['/', '?', ' ']).nth(2).unwrap();
    let fits = |reply: &&Reply| reply.endpoint == endpoint && request.contains(reply.when);
    let text = REPLIES.iter().find(fits).map_or("Error: no such request", |reply| reply.text);
    let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}", text.len());
    write!(stream, "{head}\r\n\r\n{text}").unwrap();
}
