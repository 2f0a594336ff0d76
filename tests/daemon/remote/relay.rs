//! Stands between daemons and the S3 server, to count their requests or to fail them.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::{mem, thread};

use parking_lot::Mutex;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// Takes requests, and never answers.
    Silent,
    /// Refuses writes, and quotes their headers as S3 does.
    Full,
}

#[derive(Debug, Default)]
pub struct Traffic {
    pub requests: BTreeMap<String, u64>,
    // With HTTP's headers.
    pub sent_bytes: u64,
    pub received_bytes: u64,
}

impl Traffic {
    /// Lists, gets, puts, and deletions of up to 1,000 objects.
    pub fn counts(&self) -> [u64; 4] {
        let counts =
            ["LIST", "GET", "PUT", "POST"].map(|it| self.requests.get(it).copied().unwrap_or(0));
        assert_eq!(counts.iter().sum::<u64>(), self.requests.values().sum::<u64>(), "{self:?}");
        counts
    }
}

type State = Mutex<(Fault, Traffic)>;

pub struct Relay {
    address: SocketAddr,
    state: Arc<State>,
}

impl Relay {
    pub fn to(port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let relay = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = relay.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = state.clone();
                thread::spawn(move || forward(client, port, &state));
            }
        });
        relay
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn set(&self, fault: Fault) {
        self.state.lock().0 = fault;
    }

    /// Since the last call.
    pub fn traffic(&self) -> Traffic {
        mem::take(&mut self.state.lock().1)
    }
}

fn forward(mut client: TcpStream, port: u16, state: &Arc<State>) -> io::Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    let (from, to, counter) = (server.try_clone()?, client.try_clone()?, state.clone());
    thread::spawn(move || pass_back(&from, &to, &counter).and(to.shutdown(Shutdown::Both)));
    let mut requests = BufReader::new(client.try_clone()?);
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if requests.read_line(&mut head).unwrap_or(0) == 0 {
                return server.shutdown(Shutdown::Both);
            }
        }
        let length =
            head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        requests.read_exact(&mut body)?;
        let method =
            if head.contains("list-type=2") { "LIST" } else { head.split(' ').next().unwrap() };
        let fault = {
            let (fault, traffic) = &mut *state.lock();
            *traffic.requests.entry(method.into()).or_default() += 1;
            traffic.sent_bytes += (head.len() + body.len()) as u64;
            *fault
        };
        match (fault, method) {
            (Fault::Silent, _) => {}
            (Fault::Full, "PUT") => {
                let error =
                    format!("<Error><Code>QuotaExceeded</Code><Request>{head}</Request></Error>");
                write!(
                    client,
                    "HTTP/1.1 507 Full\r\ncontent-length: {}\r\n\r\n{error}",
                    error.len()
                )?;
            }
            _ => server.write_all(&[head.as_bytes(), &body].concat())?,
        }
    }
}

fn pass_back(mut server: &TcpStream, mut client: &TcpStream, state: &State) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        let length @ 1.. = server.read(&mut buffer)? else { return Ok(()) };
        state.lock().1.received_bytes += length as u64;
        client.write_all(&buffer[..length])?;
    }
}
