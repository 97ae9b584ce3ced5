# Prints what winchain needs to know about a Linux machine, as lines of NAME=VALUE. It changes nothing.
# Arguments: winchain's folder, from the home folder; and "everything", or nothing.
facts() {
    case $1 in /*) root=$1 ;; *) root=$PWD/${1#"~/"} ;; esac
    echo "system=$(uname -s)"
    echo "machine=$(uname -m)"
    printf 'root=%s\n' "$root"
    for path in "$root"/tools/*/.winchain-installed; do
        folder=${path%/*}
        [ -e "$path" ] && echo "tool=${folder##*/}"
    done
    for path in "$root"/runner-*.pyz; do
        [ -e "$path" ] && echo "runner=${path##*/}"
    done
    existing=$root
    until [ -d "$existing" ]; do existing=$(dirname "$existing"); done
    df -Pk "$existing" | { read -r _ && read -r _ _ _ free _ && echo "free=$free"; }
    { read -r _ memory _ && echo "memory=$memory"; } </proc/meminfo
    echo "path=${#PATH}"
    env | grep -i '^https\{0,1\}_proxy=.' | sed 's/^/proxy=/; s|[^/=]*@|***@|'
    if [ -n "$2" ]; then
        docker=$(docker version --format '{{.Server.Os}}') && echo "docker=$docker"
        PATH=$PATH:/usr/lib/wsl/lib
        driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader) && echo "driver=$driver"
    fi
    return 0
}
facts "$@" </dev/null 2>/dev/null
