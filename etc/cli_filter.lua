-- nimc's submission rule, for Slurm's cli_filter/lua. A job that is submitted with --nimc-spare-core, and that has not
-- fixed its number of ranks, gets whole nodes and as many ranks as leave one core of each free. No other job is touched,
-- and none is ever refused.
--
-- Set CliFilterPlugins=lua in slurm.conf, and copy or link this file beside it. A site that has a cli_filter.lua
-- already calls the rule from its own slurm_cli_pre_submit:
--
--     dofile("/usr/share/nimc/cli_filter.lua").spare_core(options)

local nimc = {}

-- Each of these ties the number of ranks to something other than the cores.
local FIXING_OPTIONS = {"ntasks", "ntasks-per-socket", "ntasks-per-gpu", "gpus-per-task", "overcommit"}

-- Ends the rule, with the reason.
local function give_up(format, ...)
    error(string.format(format, ...), 0)
end

-- options[name] also answers with defaults; only the JSON tells which were given.
local function given_options(options)
    local json = slurm.json_cli_options(options)

    return setmetatable({}, {__index = function(_, name)
        return json:find('"' .. name:gsub("%-", "%%-") .. '"%s*:') and options[name] or nil
    end})
end

local function words_of(text, separators)
    local words = {}

    for word in (text or ""):gmatch("[^" .. separators .. "]+") do
        words[word] = true
    end
    return words
end

-- What scontrol shows, as a list of tables. Free text comes late in its lines, so a key's first value counts.
local function show(kind, names)
    local quoted = names and "'" .. names:gsub("'", "'\\''") .. "'" or ""
    local pipe = assert(io.popen("scontrol --oneliner --all -- show " .. kind .. " " .. quoted .. " 2>/dev/null"))
    local rows = {}

    for line in pipe:lines() do
        local row = {}
        for key, value in line:gmatch("(%w+)=(%S*)") do
            row[key] = row[key] or value
        end
        rows[#rows + 1] = row
    end
    pipe:close()
    return rows
end

local function node_list(given)
    local wanted, lists = words_of(given.partition, ","), {}

    if given.nodelist then
        return given.nodelist
    end
    for _, partition in ipairs(show("partition")) do
        if wanted[partition.PartitionName] or (not given.partition and partition.Default == "YES") then
            lists[#lists + 1] = partition.Nodes
        end
    end
    if #lists == 0 then
        give_up("scontrol shows no %s", given.partition and "partition " .. given.partition or "default partition")
    end
    return table.concat(lists, ",")
end

-- Only "a&b" is understood. Any other constraint rules out no node.
local function has_features(node, constraint)
    local features = words_of(node.AvailableFeatures, ",")

    for feature in pairs(words_of(constraint and constraint:match("^[%w_.&,-]+$"), "&,")) do
        if not features[feature] then
            return false
        end
    end
    return true
end

-- How many cores a node has, and how many of them each of the job's ranks takes.
local function measure(node, given)
    local cores = tonumber(node.Sockets) * tonumber(node.CoresPerSocket)
    local cpus_per_core = math.max(1, math.floor(tonumber(node.CPUTot) / cores))
    local threads = math.min(cpus_per_core, tonumber(given["threads-per-core"]) or cpus_per_core)

    if given.hint == "nomultithread" or given.hint == "compute_bound" then
        threads = 1
    end
    local cpus_per_task = tonumber(given["cpus-per-task"]) or 1
    local cores_per_rank = math.ceil(cpus_per_task / threads)
    return {
        cores = cores,
        cores_per_rank = cores_per_rank,
        most_ranks = math.floor(cores / cores_per_rank) * math.max(1, math.floor(threads / cpus_per_task)),
        is_specialized = node.CoreSpecCount ~= nil or node.CPUSpecList ~= nil,
    }
end

-- Of the nodes that the job could get, the one with the fewest cores: what leaves a core free there does so on all.
local function smallest_node(given, ranks)
    local smallest

    for _, node in ipairs(show("nodes", node_list(given))) do
        local size = node.CPUTot and has_features(node, given.constraint) and measure(node, given)
        if size and size.most_ranks >= (ranks or 1) and (not smallest or size.cores < smallest.cores) then
            smallest = size
        end
    end
    return smallest or give_up("scontrol shows no node that fits the job")
end

local function ranks_that_spare_a_core(node, asked)
    local ranks = asked or math.floor(node.cores / node.cores_per_rank)
    local ranks_per_core = math.ceil(ranks / node.cores)

    if math.ceil(ranks * node.cores_per_rank / ranks_per_core) < node.cores then
        return ranks
    elseif node.cores_per_rank > 1 then
        give_up("one rank fewer would idle %d cores; --nimc-shrink takes only one, where that pays", node.cores_per_rank)
    elseif node.cores == 1 then
        give_up("the nodes have only one core")
    end
    return (node.cores - 1) * ranks_per_core
end

local function apply(options)
    local given = given_options(options)
    local asked = tonumber(given["ntasks-per-node"])

    for _, name in ipairs(FIXING_OPTIONS) do
        if given[name] then
            give_up("--%s fixes the number of ranks; ask with --nodes, and --ntasks-per-node if you like", name)
        end
    end
    if given["core-spec"] or given["thread-spec"] then
        give_up("the job sets cores aside itself")
    elseif given.oversubscribe then
        give_up("--oversubscribe lets other jobs have the core")
    elseif given.clusters then
        give_up("the rule knows only this cluster's nodes")
    end

    local node = smallest_node(given, asked)
    if node.is_specialized then
        give_up("Slurm already keeps a core of these nodes free")
    end
    local ranks = ranks_that_spare_a_core(node, asked)
    options["ntasks-per-node"] = string.format("%d", ranks)
    options["exclusive"] = "exclusive"
    -- The default, but said aloud it tells nimc that no rank has threads for the free core.
    options["cpus-per-task"] = given["cpus-per-task"] or "1"
    return string.format("--ntasks-per-node=%d --exclusive leaves a core free on nodes of %d cores", ranks, node.cores)
end

local function is_asked(options)
    local own = options["spank"] and options["spank"]["nimc"]
    -- A step inherits the option, but its job has been shaped already.
    local is_step = options["type"] == "srun" and (os.getenv("SLURM_JOB_ID") or given_options(options).jobid)

    return own and (own["nimc-spare-core"] or "unset") ~= "unset" and not is_step
end

function nimc.spare_core(options)
    local has_looked, asked = pcall(is_asked, options)

    if has_looked and asked then
        local is_done, text = pcall(apply, options)
        io.stderr:write("nimc: ", is_done and "" or "the job is submitted unchanged: ", tostring(text), "\n")
    end
    return slurm.SUCCESS
end

local function accept()
    return slurm.SUCCESS
end

-- A site's own functions stay.
slurm_cli_pre_submit = slurm_cli_pre_submit or nimc.spare_core
slurm_cli_setup_defaults = slurm_cli_setup_defaults or accept
slurm_cli_post_submit = slurm_cli_post_submit or accept

return nimc
