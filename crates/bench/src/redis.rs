//! Redis over a Unix socket, through as thin a client as can be.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::processes::Server;

pub struct Redis {
    stream: BufReader<UnixStream>,
    commands: Vec<u8>,
    line: String,
}

impl Redis {
    pub fn connect(server: &Server) -> Result<Self> {
        let stream = BufReader::with_capacity(256 << 10, UnixStream::connect(&server.socket)?);
        Ok(Self { stream, commands: Vec::new(), line: String::new() })
    }

    pub fn set(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.queue(&[b"SET", key, value]);
        self.send()?;
        let reply = self.read_line()?;
        ensure!(reply == "+OK", "Redis replied {reply:?}");
        Ok(())
    }

    /// Sends all the commands at once, and then reads their replies.
    pub fn get_all(&mut self, keys: &[impl AsRef<[u8]>]) -> Result<Vec<Vec<u8>>> {
        keys.iter().for_each(|key| self.queue(&[b"GET", key.as_ref()]));
        self.send()?;
        keys.iter().map(|_| self.read_value()).collect()
    }

    pub fn time_get(&mut self, key: &[u8], expected: &[u8]) -> Result<Duration> {
        let start = Instant::now();
        let values = self.get_all(&[key])?;
        let time = start.elapsed();
        ensure!(values == [expected], "Redis served another value");
        Ok(time)
    }

    fn queue(&mut self, words: &[&[u8]]) {
        let _ = write!(self.commands, "*{}\r\n", words.len());
        for word in words {
            let _ = write!(self.commands, "${}\r\n", word.len());
            self.commands.extend_from_slice(word);
            self.commands.extend_from_slice(b"\r\n");
        }
    }

    fn send(&mut self) -> Result<()> {
        self.stream.get_mut().write_all(&self.commands)?;
        self.commands.clear();
        Ok(())
    }

    fn read_line(&mut self) -> Result<&str> {
        self.line.clear();
        self.stream.read_line(&mut self.line)?;
        Ok(self.line.trim_end())
    }

    fn read_value(&mut self) -> Result<Vec<u8>> {
        let line = self.read_line()?;
        let length = line.strip_prefix('$').and_then(|digits| digits.parse::<usize>().ok());
        let length = length.with_context(|| format!("Redis replied {line:?}"))?;
        let mut value = vec![0; length + 2];
        self.stream.read_exact(&mut value)?;
        value.truncate(length);
        Ok(value)
    }
}
