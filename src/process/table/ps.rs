//! Processes as the `ps` of macOS shows them, with the mark read from their environment.

use super::{Identity, Mark, Process};

#[cfg(not(target_os = "linux"))]
pub fn all() -> Vec<Process> {
    list(&["-ax"])
}

#[cfg(not(target_os = "linux"))]
pub fn find(pid: i32) -> Option<Process> {
    list(&["-p", &pid.to_string()]).pop()
}

#[cfg(not(target_os = "linux"))]
fn list(selection: &[&str]) -> Vec<Process> {
    let mut ps = std::process::Command::new("/bin/ps");
    ps.env_clear().args(selection).args(["-Eww", "-o", "pid=,ppid=,stat=,lstart=,command="]);
    let listing = ps.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing).lines().filter_map(parse).collect()
}

fn parse(line: &str) -> Option<Process> {
    let mut words = line.split_ascii_whitespace();
    let pid = words.next()?.parse().ok()?;
    let parent = words.next()?.parse().ok()?;
    words.next().filter(|state| !state.starts_with('Z'))?;
    let started = words.by_ref().take(5).collect();
    let mark = words.rev().find_map(Mark::from_entry);
    Some(Process { identity: Identity { pid, started }, parent, mark })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_gives_parent_and_mark_unless_it_is_a_zombie() {
        let line =
            " 41  7 Ss Sat Jan  2 06:47:10 2027 sleep 9 A=b BRIEFDECK_RUN=4611686018427387905";
        let process = parse(line).unwrap();
        assert_eq!((process.identity.pid, process.parent), (41, 7));
        assert_eq!(process.mark, Mark::from_number((1 << 62) + 1));
        assert!(parse(&line.replace("Ss", "Z+")).is_none());
    }
}
