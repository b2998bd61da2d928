/* A slow network between test hosts, which are network namespaces. Slowed enough, it sets a job's
 * time, and not the few CPUs that all the ranks share.
 *
 * Usage: switch INTERFACE MBITS DELAY_US NAMESPACE...
 *
 * Each namespace gets the interface, and the IPv4 packets whose address ends in its place in the
 * list, from 1. None is lost. A port carries MBITS in each direction, and every packet is delayed.
 * The switch prints "ready", and runs until it is killed or its parent ends. */
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_PORTS = 254,
    MTU = 9000,
    ACKNOWLEDGEMENT_BYTES = 64, /* at most: the headers of IP and TCP, and no data */
    IP_HEADER_BYTES = 20
};

typedef struct packet {
    STAILQ_ENTRY(packet) link;
    double due; /* when it leaves its queue */
    ssize_t bytes;
    unsigned char data[MTU];
} packet_t;

typedef STAILQ_HEAD(queue, packet) queue_t;

typedef struct {
    /* Acknowledgements overtake their host's data, as on a fabric that makes them in hardware. */
    queue_t sent, acknowledgements, arriving;
    double sends_until, receives_until;
} port_t;

static port_t ports[MOST_PORTS];
static struct pollfd devices[MOST_PORTS];
static int port_count;
static double seconds_per_byte, delay;

static void require(bool holds, const char *what)
{
    if (!holds) {
        perror(what);
        exit(1);
    }
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double) time.tv_sec + 1e-9 * (double) time.tv_nsec;
}

/* A message's last packet holds a port for at least an eighth of the delay, as a real message costs
 * time at both ends however short it is. */
static double seconds_on_port(const packet_t *packet)
{
    bool ends_message = packet->bytes > ACKNOWLEDGEMENT_BYTES && packet->bytes < MTU;
    return fmax((double) packet->bytes * seconds_per_byte, ends_message ? delay / 8 : 0);
}

static void take_in(port_t *port, int device, double time)
{
    for (;;) {
        packet_t *packet = malloc(sizeof *packet);
        require(packet, "switch");
        packet->bytes = read(device, packet->data, MTU);
        if (packet->bytes <= 0) {
            free(packet);
            return;
        }
        if (packet->bytes <= ACKNOWLEDGEMENT_BYTES) {
            packet->due = time + delay;
            STAILQ_INSERT_TAIL(&port->acknowledgements, packet, link);
        } else {
            port->sends_until = fmax(port->sends_until, time) + seconds_on_port(packet);
            packet->due = port->sends_until + delay;
            STAILQ_INSERT_TAIL(&port->sent, packet, link);
        }
    }
}

static double next_due(const queue_t *queue)
{
    return STAILQ_EMPTY(queue) ? INFINITY : STAILQ_FIRST(queue)->due;
}

static packet_t *pop_if_due(queue_t *queue, double time)
{
    packet_t *packet = STAILQ_FIRST(queue);
    if (!packet || packet->due > time) {
        return NULL;
    }
    STAILQ_REMOVE_HEAD(queue, link);
    return packet;
}

static port_t *destination_of(const packet_t *packet)
{
    bool is_ipv4 = packet->bytes >= IP_HEADER_BYTES && packet->data[0] >> 4 == 4;
    int host = is_ipv4 ? packet->data[IP_HEADER_BYTES - 1] : 0;
    return host >= 1 && host <= port_count ? &ports[host - 1] : NULL;
}

/* A packet enters its destination's port while it leaves its source's, so an idle port adds
 * nothing.
 */
static void forward(queue_t *queue, double time)
{
    for (packet_t *packet; (packet = pop_if_due(queue, time));) {
        port_t *to = destination_of(packet);
        if (to) {
            packet->due = fmax(packet->due, to->receives_until + seconds_on_port(packet));
            to->receives_until = packet->due;
            STAILQ_INSERT_TAIL(&to->arriving, packet, link);
        } else {
            free(packet);
        }
    }
}

static void deliver(port_t *port, int device, double time)
{
    for (packet_t *packet; (packet = pop_if_due(&port->arriving, time));) {
        require(write(device, packet->data, (size_t) packet->bytes) > 0, "switch: delivering");
        free(packet);
    }
}

static void take_turn(void)
{
    double time = now(), next = time + 1;
    for (int i = 0; i < port_count; i++) {
        if (devices[i].revents) {
            take_in(&ports[i], devices[i].fd, time);
        }
        forward(&ports[i].acknowledgements, time);
        forward(&ports[i].sent, time);
    }
    for (int i = 0; i < port_count; i++) {
        deliver(&ports[i], devices[i].fd, time);
        next = fmin(fmin(next, next_due(&ports[i].arriving)),
                    fmin(next_due(&ports[i].sent), next_due(&ports[i].acknowledgements)));
    }
    struct timespec wait = {.tv_nsec = (long) (fmin(fmax(next - now(), 0), 0.5) * 1e9)};
    ppoll(devices, (nfds_t) port_count, &wait, NULL);
}

static void add_port(const char *namespace, const char *interface)
{
    char path[300];
    struct ifreq request = {.ifr_flags = IFF_TUN | IFF_NO_PI};
    snprintf(path, sizeof path, "/run/netns/%s", namespace);
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", interface);
    int host = open(path, O_RDONLY);
    require(host >= 0 && setns(host, CLONE_NEWNET) == 0, path);
    close(host);
    int device = open("/dev/net/tun", O_RDWR | O_NONBLOCK);
    require(device >= 0 && ioctl(device, TUNSETIFF, &request) == 0, "/dev/net/tun");

    devices[port_count] = (struct pollfd){.fd = device, .events = POLLIN};
    port_t *port = &ports[port_count++];
    STAILQ_INIT(&port->sent);
    STAILQ_INIT(&port->acknowledgements);
    STAILQ_INIT(&port->arriving);
}

static double positive(const char *text)
{
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value > 0)) {
        fprintf(stderr, "switch: \"%s\" is not a positive number\n", text);
        exit(2);
    }
    return value;
}

int main(int argc, char **argv)
{
    if (argc < 5 || argc - 4 > MOST_PORTS) {
        fprintf(stderr, "Usage: switch INTERFACE MBITS DELAY_US NAMESPACE... (up to %d)\n",
                MOST_PORTS);
        return 2;
    }
    seconds_per_byte = 8e-6 / positive(argv[2]);
    delay = 1e-6 * positive(argv[3]);
    for (int i = 4; i < argc; i++) {
        add_port(argv[i], argv[1]);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* Otherwise packets would wait for a CPU behind the ranks. */
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) != 0) {
        perror("switch: times will be noisy without real-time priority");
    }
    puts("ready");
    fflush(stdout);
    for (;;) {
        take_turn();
    }
}
